#compdef spark-on-k8s
_spark_on_k8s() {
  local -a found
  found=(${(f)"$(spark-on-k8s completions zsh -- "${(@)words[2,CURRENT]}" </dev/null 2>/dev/null)"})
  if (( ${#found} )); then compadd -a found; else _files; fi
}
compdef _spark_on_k8s spark-on-k8s
