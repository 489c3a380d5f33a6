# Gates each pull request against the branch that it is to be merged into. Save it as
# .github/workflows/soba.yml. It takes study.yaml to name the model and the prompt, prompt.yaml.
name: soba
on:
  pull_request:
  push: {branches: [main]}  # only a cache that main has saved is open to every pull request
jobs:
  gate:
    runs-on: ubuntu-latest
    env:
      OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha || github.sha }}
          path: base
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - run: pip install ./vendor/soba-agent  # a clone, a wheel or git+URL

      # The key must name every file that can change the baseline's answers.
      - id: baseline
        uses: actions/cache/restore@v4
        with:
          path: runs/baseline
          key: soba-${{ hashFiles('base/study.yaml', 'base/prompt.yaml') }}
      - if: steps.baseline.outputs.cache-hit != 'true'
        run: soba run base/study.yaml --no-until-decided --out runs/baseline
      # Saved at once, so that it is kept when the gate fails.
      - if: steps.baseline.outputs.cache-hit != 'true'
        uses: actions/cache/save@v4
        with:
          path: runs/baseline
          key: ${{ steps.baseline.outputs.cache-primary-key }}

      - if: github.event_name == 'pull_request'
        run: >-
          soba run study.yaml --baseline runs/baseline --until-decided --out runs/candidate --fresh
          --junit reports/soba.xml --markdown >> "$GITHUB_STEP_SUMMARY"
      - if: always() && github.event_name == 'pull_request'
        uses: actions/upload-artifact@v4
        with:
          name: soba
          path: |
            reports/soba.xml
            runs/candidate/report.html
