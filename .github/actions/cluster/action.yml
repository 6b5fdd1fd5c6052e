name: Test cluster
description: Installs Deno, starts kind with a Spark image, and points the tests at it.
runs:
  using: composite
  steps:
    - uses: denoland/setup-deno@v2
      with:
        deno-version: 2.9.6
    - uses: helm/kind-action@v1
      with:
        cluster_name: kind
    - shell: bash
      env:
        IMAGE: apache/spark:4.1.2
      run: |
        docker exec kind-control-plane crictl pull "$IMAGE"
        kind get kubeconfig >"$RUNNER_TEMP/kubeconfig"
        {
          echo "SPARK_ON_K8S_TEST_KUBECONFIG=$RUNNER_TEMP/kubeconfig"
          echo "SPARK_ON_K8S_TEST_IMAGE=$IMAGE"
          echo "SPARK_ON_K8S_TEST_KUBECTL=$(command -v kubectl)"
          echo "SPARK_ON_K8S_TEST_LOAD_IMAGE=kind load image-archive"
        } >>"$GITHUB_ENV"
