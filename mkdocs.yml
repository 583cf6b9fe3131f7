site_name: twodelta
site_dir: build/site
use_directory_urls: false  # so that the site can be read from a folder, with no server
exclude_docs: |
  building/*
  !building/site.css

theme:
  name: readthedocs
  highlightjs: false  # it would be loaded from another host
  navigation_depth: 3
extra_css: [building/site.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - toc:
      permalink: true
  - pymdownx.highlight:
      use_pygments: false
  - pymdownx.superfences

hooks: [docs/building/hooks.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/building/signatures.py]
            docstring_style: null
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            show_if_no_docstring: true
            separate_signature: true
            line_length: 1000  # the browser wraps a signature
            merge_init_into_class: true
            members: false  # a class whose members are to be shown says `members: null`
            members_order: source
            filters: ["!^_"]

nav:
  - Overview: index.md
  - Install: install.md
  - Tutorial: tutorial.md
  - Tasks:
      - gerrychain.md
      - plans.md
      - samplers.md
      - crashes.md
      - recipes.md
      - converting.md
      - meaning.md
      - archives.md
      - scoring.md
      - tables.md
      - plots.md
      - shapes.md
      - handing-over.md
      - units.md
      - clusters.md
      - integers.md
      - bzip2.md
  - Reference:
      - api.md
      - options.md
      - command-line.md
      - scores.md
      - limits.md
      - performance.md
      - compatibility.md
      - format.md
      - archive-format.md
  - Changing twodelta:
      - architecture.md
      - development.md
