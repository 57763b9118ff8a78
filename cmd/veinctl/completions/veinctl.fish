# veinctl completes itself when COMP_LINE is set.
complete -c veinctl -a '(COMP_LINE=(commandline -cp) veinctl)'
complete -c veinctl -n __fish_use_subcommand --no-files
