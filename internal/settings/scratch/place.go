package scratch

import (
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// place is a mount path as the names of its directories.
type place []string

// placeOf reads a path as the kubelet does: from the root, even if it is relative.
func placeOf(mountPath string) place {
	if len(mountPath) > 2 && mountPath[1] == ':' { // a Windows drive
		mountPath = strings.ReplaceAll(mountPath[2:], `\`, "/")
	}
	return strings.Split(strings.TrimPrefix(path.Clean(mountPath), "/"), "/")
}

var (
	// dataWords say what a directory holds.
	dataWords = words(`data database datadir dataset datastore db sqlite aof store storage state persist persistence persistent
		wal journal binlog commitlog translog txlog txnlog raft ledger chunk block segment
		queue spool buffer outbox upload checkpoint ckpt savepoint snapshot backup dump
		result output export artifact recording workspace`)
	// stores are programs that keep data. Their sockets and logs are not data.
	stores = words(`postgres postgresql pg mysql mysqld mariadb mongo mongodb redis valkey cassandra scylla couchdb cockroach
		clickhouse elasticsearch opensearch solr neo4j influxdb qdrant milvus minio rabbitmq activemq nats jetstream
		prometheus alertmanager grafana loki tempo mimir cortex thanos victoria jaeger badger consul flink jenkins`)
	// logStores call their data a log, or are often told to keep it beside sockets.
	logStores = words(`kafka kraft redpanda zookeeper zk pulsar bookkeeper bookie rocketmq etcd hadoop hdfs dfs namenode datanode`)

	// setupWords mark what a program is given, as opposed to what it gathers.
	setupWords = words(`etc conf config secret cert certificate tls ssl cred credential token sock socket`)

	temporaryNames = words(`tmp temp cache .cache`)
	logNames       = words(`log logs`)
)

func words(list string) sets.Set[string] { return sets.New(strings.Fields(list)...) }

// suggestsData reports whether the name at i is a sign of data, given the names around it.
func (p place) suggestsData(i int) bool {
	above, below := p[:i], p[i+1:]
	switch {
	case slices.ContainsFunc(below, temporaryNames.Has):
		return false // /data/tmp is the part of /data that can go.
	case slices.Equal(above, place{"opt", "bitnami"}):
		return false // Bitnami installs programs here, and keeps their data in /bitnami.
	case slices.Equal(above, place{"var", "lib"}) && slices.ContainsFunc(below, logNames.Has):
		return true // A log among a program's state is likely to be that state.
	}
	switch meaningOf(p[i]) {
	case data:
		return true
	case store:
		ownsLogsOrSockets := i > 0 && (p[i-1] == "run" || logNames.Has(p[i-1])) || len(below) > 0 && logNames.Has(below[0])
		return !ownsLogsOrSockets
	default:
		return false
	}
}

// isPlainlyData is the stricter test for a volume in memory. Those mostly carry
// secrets and configuration, under names such as /etc/prometheus or /secrets/db.
func (p place) isPlainlyData() bool {
	if p[len(p)-1] == "data" {
		return true
	}
	found := false
	for i, name := range p {
		if meaningOf(name) == setup {
			return false
		}
		found = found || p.suggestsData(i)
	}
	return found
}

// meaning is what the name of a directory says, from least to most like data.
type meaning int

const (
	nothing meaning = iota
	setup
	store
	data
)

// meaningOf goes by whole words, so that datadog is not data nor wallet a wal.
func meaningOf(name string) meaning {
	if strings.HasPrefix(name, "secret") && strings.HasSuffix(name, "store") {
		return setup // Its secrets are copies.
	}
	strongest, last := nothing, nothing
	for word := range strings.FieldsFuncSeq(strings.ToLower(name), isSeparator) {
		last = meaningOfWord(word)
		strongest = max(strongest, last)
	}
	if last == setup {
		return setup // db-certs are certificates.
	}
	return strongest
}

func isSeparator(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }

func meaningOfWord(word string) meaning {
	word = strings.TrimRight(word, "0123456789")
	singular := strings.TrimSuffix(word, "s")
	in := func(set sets.Set[string]) bool {
		return set.Has(word) || set.Has(singular) || set.Has(strings.TrimSuffix(singular, "log"))
	}
	switch {
	case in(stores):
		return store
	case in(dataWords), in(logStores), strings.HasSuffix(word, "data"), strings.HasSuffix(word, "db"): // pgdata, rocksdb
		return data
	case in(setupWords):
		return setup
	default:
		return nothing
	}
}
