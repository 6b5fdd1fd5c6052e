# Reviews each pull request, deploys main, and checks the jobs every morning. It needs the variable
# SPARK_ON_K8S_URL, from which the Linux executable is downloaded, and the secret KUBECONFIG_TEXT in
# the environment production.
name: Spark jobs

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: 15 7 * * *

env:
  EXECUTABLE_URL: ${{ vars.SPARK_ON_K8S_URL }}

jobs:
  review:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      # This checks out the pull request merged into its base, which is therefore the first parent.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
      - name: Install
        run: |
          curl --fail --silent --show-error --location "$EXECUTABLE_URL" --output "$RUNNER_TEMP/spark-on-k8s"
          chmod +x "$RUNNER_TEMP/spark-on-k8s"
          echo "$RUNNER_TEMP" >>"$GITHUB_PATH"
      - name: Validate
        run: spark-on-k8s job validate jobs --all-profiles --output github
      - name: Compare
        run: |
          spark-on-k8s job diff jobs --base HEAD^1 --output markdown >"$RUNNER_TEMP/diff.md"
          cat "$RUNNER_TEMP/diff.md" >>"$GITHUB_STEP_SUMMARY"
      # The token of a pull request from a fork may not write comments.
      - name: Comment
        if: github.event.pull_request.head.repo.full_name == github.repository
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/diff.md" --edit-last --create-if-none

  production:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    environment: production
    permissions:
      contents: read
    concurrency: production-${{ github.event_name }}
    steps:
      # Always the latest commit, so that repeating an old run does not prune newer jobs.
      - uses: actions/checkout@v4
        with:
          ref: main
      - name: Install
        run: |
          curl --fail --silent --show-error --location "$EXECUTABLE_URL" --output "$RUNNER_TEMP/spark-on-k8s"
          chmod +x "$RUNNER_TEMP/spark-on-k8s"
          echo "$RUNNER_TEMP" >>"$GITHUB_PATH"
      - name: Log in
        env:
          KUBECONFIG_TEXT: ${{ secrets.KUBECONFIG_TEXT }}
        run: |
          (umask 077 && printenv KUBECONFIG_TEXT >"$RUNNER_TEMP/kubeconfig")
          echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >>"$GITHUB_ENV"
      - name: Deploy
        if: github.event_name == 'push'
        run: spark-on-k8s job deploy jobs --profile production --prune
      - name: Check
        if: github.event_name == 'schedule'
        run: spark-on-k8s job list --namespace spark-production --check
