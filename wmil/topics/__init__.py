"""Find the specific matters that reviewers praise or complain of."""
