"""GitHub and GitLab, through their own command-line programs and the user's login."""
