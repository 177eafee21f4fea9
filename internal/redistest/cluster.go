package redistest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const clusterSlots = 16384

// StartCluster runs a cluster of that many masters, which share the slots evenly and in order.
func StartCluster(t testing.TB, masters int, options ...string) []*Server {
	t.Helper()
	nodes := make([]*Server, masters)
	for i := range nodes {
		nodes[i] = startNode(t, options)
		nodes[i].Do("CLUSTER", "SET-CONFIG-EPOCH", i+1)
		nodes[i].Do("CLUSTER", "ADDSLOTSRANGE", i*clusterSlots/masters, (i+1)*clusterSlots/masters-1)
		for _, earlier := range nodes[:i] {
			nodes[i].Do("CLUSTER", "MEET", host, earlier.port, earlier.clusterPort)
		}
	}
	for _, node := range nodes {
		node.Await("cluster_state:ok", "CLUSTER", "INFO")
	}
	return nodes
}

// StartClusterReplica adds a replica of the master to its cluster, and waits until it has the data.
func StartClusterReplica(t testing.TB, master *Server) *Server {
	t.Helper()
	replica, id := startNode(t, nil), master.Do("CLUSTER", "MYID")
	replica.Do("CLUSTER", "MEET", host, master.port, master.clusterPort)
	replica.Await(id, "CLUSTER", "NODES")
	replica.Do("CLUSTER", "REPLICATE", id)
	replica.Await("master_link_status:up", "INFO", "replication")
	master.Await("slave "+id, "CLUSTER", "NODES")
	return replica
}

func startNode(t testing.TB, options []string) *Server {
	t.Helper()
	port := reservePort(t)
	node := Start(t, append([]string{"--cluster-enabled", "yes", "--cluster-port", port}, options...)...)
	node.clusterPort = port
	return node
}

// StartReplica runs a replica of the master, and waits until it has the data.
func StartReplica(t testing.TB, master *Server) *Server {
	t.Helper()
	replica := Start(t, "--replicaof", host, master.port)
	replica.Await("master_link_status:up", "INFO", "replication")
	return replica
}

// StartSentinel runs a sentinel that watches the master under the given name. Its URL has that name.
func StartSentinel(t testing.TB, name string, master *Server) *Server {
	t.Helper()
	config := filepath.Join(t.TempDir(), "sentinel.conf") // a sentinel needs a file of its own to write to
	if err := os.WriteFile(config, fmt.Appendf(nil, "sentinel monitor %q %s %s 1\n", name, host, master.port), 0o600); err != nil {
		t.Fatal(err)
	}
	s := Start(t, config, "--sentinel")
	s.URL += "?master_name=" + name
	return s
}

// Await repeats a command until its reply contains want.
func (s *Server) Await(want string, command ...any) {
	s.t.Helper()
	deadline := time.Now().Add(startTimeout)
	for now := range time.Tick(20 * time.Millisecond) {
		reply, err := s.do(command)
		if err == nil && strings.Contains(reply, want) {
			return
		}
		if now.After(deadline) {
			s.t.Fatalf("%v never gave %q: %s, %v", command, want, reply, err)
		}
	}
}
