// Package remote reaches past this machine, by what a team already runs: a Cache shares results
// over Bazel's HTTP cache protocol, and a Cluster compiles through a command such as srun.
//
// Neither declares a hit. Both hand the engine a record, which it checks against the local disk.
package remote
