// Package golden holds what commit c058af6 made of a few small add-ons. Clusters store these names, hashes and objects,
// so a difference would start a rollout, or rewrite Fleet's objects, when fitout is upgraded.
//
// Nothing here rewrites testdata/c058af6. To add a case, run these tests in a checkout of that commit, with its import
// paths and with same writing the file.
package golden
