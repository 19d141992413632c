# The tools come from .venv, so that their versions are those of constraints.txt.
repos:
  - repo: local
    hooks:
      - id: check
        name: ruff, mypy and the import rules
        entry: make check
        language: system
        files: \.py$|^pyproject\.toml$
        pass_filenames: false
