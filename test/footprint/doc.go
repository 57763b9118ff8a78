// Package footprint measures what a door costs its board: libraries, memory,
// start-up, installed size and writes to the card. It runs built programs on the
// simulated board, beside those of another checkout if one is named.
//
//	make footprint AGAINST=../older
package footprint
