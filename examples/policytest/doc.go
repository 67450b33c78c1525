// Package policytest is the tests that a policy's owner keeps beside it. They
// check policy.yaml, rollout.yaml and patch.yaml against fleet.csv, run nothing,
// and take milliseconds:
//
//	go test ./examples/policytest
//
// To see one fail, change the policy's default from "Sun" to "1st Sun": the freeze
// then swallows January's window. Or take its guard away: the rollouts then take
// both members of a pair down.
package policytest
