# shellcheck shell=bash
_spark_on_k8s() {
  local IFS=$'\n'
  # The bash of macOS has no mapfile.
  # shellcheck disable=SC2207
  COMPREPLY=($(spark-on-k8s completions bash -- "${COMP_WORDS[@]:1:COMP_CWORD}" </dev/null 2>/dev/null))
}
complete -o default -F _spark_on_k8s spark-on-k8s
