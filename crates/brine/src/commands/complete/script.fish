function __brine_complete
    set -l offers (command brine complete -- (commandline --current-process --cut-at-cursor | string collect) 2>/dev/null)
    if set -q offers[1]
        printf '%s\n' $offers
    else
        __fish_complete_path (commandline --current-token --cut-at-cursor)
    end
end
complete --command COMMAND --no-files --arguments '(__brine_complete)'
