function __spark_on_k8s
    set -l current (commandline -ct)
    set -l found (spark-on-k8s completions fish -- (commandline -opc)[2..] "$current" </dev/null 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$current"
    end
end
complete -c spark-on-k8s -f -a '(__spark_on_k8s)'
