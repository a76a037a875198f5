site_name: Playfield
strict: true
use_directory_urls: false
hooks: [.ci/site.py]
validation: {omitted_files: warn, unrecognized_links: warn, anchors: warn}
theme:
  name: material
  font: false # or every reader's browser would fetch fonts from a third party
  features: [content.code.copy, navigation.sections]
markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true}
nav:
  - Start here:
      - Playfield: index.md
      - installing.md
      - tutorial.md
      - which-learner.md
      - not-learning.md
      - from-stable-baselines3.md
  - Guides:
      - own-games.md
      - people.md
      - notebooks.md
      - multi-player.md
      - search.md
      - recordings.md
      - contest.md
      - machines.md
      - extending.md
  - Reference:
      - commands.md
      - settings.md
      - settings-reference.md
      - learners.md
      - recipes.md
      - api.md
      - built-in-games.md
      - performance.md
      - more-figures.md
      - limits.md
      - CHANGELOG.md
  - Inside:
      - architecture.md
      - emulator.md
      - CONTRIBUTING.md
