package redistest

import (
	"net"
	"os"
	"path/filepath"
	"strconv"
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
			nodes[i].meet(earlier)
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
	replica.meet(master)
	replica.Await(id, "CLUSTER", "NODES")
	replica.Do("CLUSTER", "REPLICATE", id)
	replica.Await("master_link_status:up", "INFO", "replication")
	master.Await("slave "+id, "CLUSTER", "NODES")
	return replica
}

func startNode(t testing.TB, options []string) *Server {
	t.Helper()
	bus := reservePort(t)
	return start(t, func(port string) []string {
		return append([]string{"--port", port, "--cluster-enabled", "yes", "--cluster-port", bus}, options...)
	})
}

func (s *Server) meet(other *Server) {
	s.t.Helper()
	host, port, _ := net.SplitHostPort(other.Addr)
	s.Do("CLUSTER", "MEET", host, port, strings.Fields(strings.Trim(other.Do("CONFIG", "GET", "cluster-port"), "[]"))[1])
}

// StartReplica runs a replica of the master, and waits until it has the data.
func StartReplica(t testing.TB, master *Server) *Server {
	t.Helper()
	host, port, _ := net.SplitHostPort(master.Addr)
	replica := Start(t, "--replicaof", host, port)
	replica.Await("master_link_status:up", "INFO", "replication")
	return replica
}

// StartSentinel runs a sentinel that watches the master under the given name. Its URL has that name.
func StartSentinel(t testing.TB, name string, master *Server) *Server {
	t.Helper()
	host, masterPort, _ := net.SplitHostPort(master.Addr)
	config := filepath.Join(t.TempDir(), "sentinel.conf")
	s := start(t, func(port string) []string {
		// A sentinel needs a file of its own to write to.
		if err := os.WriteFile(config, []byte("sentinel monitor "+strconv.Quote(name)+" "+host+" "+masterPort+" 1\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		return []string{config, "--sentinel", "--port", port}
	})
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
