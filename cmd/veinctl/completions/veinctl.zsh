#compdef veinctl
# veinctl completes itself when COMP_LINE is set.
_veinctl() { compadd -- ${(f)"$(COMP_LINE="${words[1,CURRENT]}" veinctl)"} || _files }
if [[ $funcstack[1] == _veinctl ]]; then
	_veinctl # loaded from fpath
else
	(( $+functions[compdef] )) || { autoload -U compinit && compinit }
	compdef _veinctl veinctl
fi
