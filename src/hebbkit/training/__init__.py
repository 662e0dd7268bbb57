"""The textbook's models: a learner and its state, with the user's arguments checked."""
