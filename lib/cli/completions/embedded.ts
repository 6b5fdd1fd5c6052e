// Written by `deno task generate` from the files that scripts/embed.ts lists. Do not edit.
// deno-fmt-ignore-file
export const bash: string = "_spark_on_k8s() {\n  local IFS=$'\\n'\n  COMPREPLY=($(spark-on-k8s completions bash -- \"${COMP_WORDS[@]:1:COMP_CWORD}\" 2>/dev/null))\n}\ncomplete -o default -F _spark_on_k8s spark-on-k8s";
export const zsh: string = "#compdef spark-on-k8s\n_spark_on_k8s() {\n  local -a found\n  found=(${(f)\"$(spark-on-k8s completions zsh -- \"${(@)words[2,CURRENT]}\" 2>/dev/null)\"})\n  if (( ${#found} )); then compadd -a found; else _files; fi\n}\ncompdef _spark_on_k8s spark-on-k8s";
export const fish: string = "function __spark_on_k8s\n    set -l current (commandline -ct)\n    set -l found (spark-on-k8s completions fish -- (commandline -opc)[2..] \"$current\" 2>/dev/null)\n    if set -q found[1]\n        printf '%s\\n' $found\n    else\n        __fish_complete_path \"$current\"\n    end\nend\ncomplete -c spark-on-k8s -f -a '(__spark_on_k8s)'";
