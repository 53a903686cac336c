# The settings that CHANGELOG.md tells this release's users to add. The tests put them over each stack's own.
storage:
  encryption: none
