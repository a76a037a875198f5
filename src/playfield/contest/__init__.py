"""The Retro Contest's wire protocol, and nothing else. docs/contest.md describes it."""
