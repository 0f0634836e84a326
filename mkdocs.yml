site_name: Fx2D Gym
site_dir: build/site
use_directory_urls: false  # so that the pages also open from disk, and <img> paths hold as on a code host
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/site_hooks.py]
watch: [README.md, CHANGELOG.md, fx2d_sim, fx2d_gym]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: tasks/*.md

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, toc.follow]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            filters: ["!^_", "!^(batch|classes|problem|replay)$"]  # private, then internal to the library
            inherited_members: true
            members_order: alphabetical
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            show_symbol_type_heading: true
            signature_crossrefs: true

nav:
  - Home: index.md
  - installing.md
  - tutorial.md
  - Guides:
      - tasks.md
      - standard-tasks.md
      - pusht.md
      - environments.md
      - own-tasks.md
      - rollouts.md
      - training.md
      - research.md
      - comparison.md
      - sweeps.md
      - analysis.md
      - requirements.md
      - planning.md
      - importing.md
      - real-machines.md
      - export.md
      - viewing.md
      - engine.md
      - control.md
      - names.md
  - Reference:
      - Overview: reference/index.md
      - details/environments.md
      - details/tasks.md
      - details/rollouts.md
      - details/training.md
      - details/research.md
      - details/controllers.md
      - details/comparison.md
      - details/sweeps.md
      - details/fitting.md
      - details/export.md
      - details/viewing.md
      - details/importing.md
      - details/engine.md
      - scene-format.md
      - API:
          - reference/environments.md
          - reference/tasks.md
          - reference/rollouts.md
          - reference/training.md
          - reference/fitting.md
          - reference/control.md
          - reference/planning.md
          - reference/viewing.md
          - reference/scenes.md
          - reference/joints.md
          - reference/constraints.md
  - Methods:
      - solver.md
      - methods/learners.md
      - methods/comparison.md
      - methods/fitting.md
  - Measurements:
      - results.md
      - speed.md
      - fidelity.md
      - originals.md
      - records.md
  - For maintainers:
      - architecture.md
      - benchmarks.md
  - glossary.md
  - changelog.md
