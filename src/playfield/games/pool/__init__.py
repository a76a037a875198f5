"""Worker processes that step copies of a game into shared memory."""
