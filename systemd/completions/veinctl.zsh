#compdef veinctl
# veinctl completes itself when COMP_LINE is set.
compadd -- ${(f)"$(COMP_LINE="${words[1,CURRENT]}" veinctl)"} || _files
