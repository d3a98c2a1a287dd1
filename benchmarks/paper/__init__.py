"""The experiments of the paper that the histogram spotter comes from, repeated on public speech."""
