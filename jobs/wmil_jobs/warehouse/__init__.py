"""Where results and work in progress are kept, and how they are committed. No Spark."""
