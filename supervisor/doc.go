// Package supervisor keeps children (processes, connections) alive behind
// calls that survive their restarts. It knows nothing of a child's work.
//
// The tree is a root actor, one branch actor for each [Kind], and one actor for
// each live generation of a child. The branch holds what outlives a restart:
// pending calls, leases and the restart history. A generation starts only once
// its predecessor has been reaped, so a child never runs twice.
//
// # Calls
//
// [Supervisor.Call] starts the child if need be, waits until it takes calls,
// and ends exactly once. If the generation ends first, a call that it never saw
// just waits for the next. One that it saw is sent again if it is read-only,
// and otherwise ends in OUTCOME_UNKNOWN, unless its handler still succeeded.
//
// A call is replayed at most twice, then ends in CHILD_FAILED. First replays
// run together, ahead of new calls; second replays run alone, so that a request
// that kills the child takes no other with it. New calls stop waiting for a
// replay once the child has survived it for PingAfter (a first replay) or
// HealthyAfter (a second).
//
// # Restarts
//
// A crash, a cold start and a hang each spend one of the child's restarts;
// [Policy] has the numbers. The budget is whole again once a generation has
// answered a call or been up for a while. A request spends it only once, however
// often an equal one is sent. A child that is out of restarts is failed: calls
// end at once in CHILD_FAILED until it is due to be tried again.
//
// # Limits
//
// A goroutine cannot be killed. One that is still running ten seconds after its
// generation was killed is logged and abandoned, and the child goes on without it.
package supervisor
