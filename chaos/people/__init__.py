"""A requester, two reviewers and an outside agent. They use only the API, a webhook and a mailbox."""
