"""What pfgitops asks of GitHub, Gitea or Forgejo, and GitLab."""
