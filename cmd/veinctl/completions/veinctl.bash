# veinctl completes itself when COMP_LINE is set.
complete -o default -C veinctl veinctl
