# veinctl completes itself when COMP_LINE is set.
complete -c veinctl -a '(COMP_LINE=(commandline -cp) veinctl)'
