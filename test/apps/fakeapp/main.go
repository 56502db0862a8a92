// Fakeapp is an MCP App server for the faults that no real one has. It writes
// its own JSON, so that it can say what an SDK would not.
//
// It speaks on stdio, between stray lines, or with -http on a loopback address.
package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
)

var (
	address  = flag.String("http", "", "serve Streamable HTTP at this `address`, and print it")
	discover = flag.String("discover", "", "at server/discover: exit, or ignore")
	faulty   = flag.Bool("faulty", false, "also list tools that cannot be used")
	declared = flag.String("declare", "", "the `origin` that the View may connect to")
)

type request struct {
	ID     json.RawMessage
	Method string
	Params json.RawMessage
}

var printing sync.Mutex

func emit(line string) {
	printing.Lock()
	defer printing.Unlock()
	fmt.Fprint(os.Stdout, "debug: about to write\n{\"level\":\"info\"}\n\nworking... ", line, "\r\n")
}

func main() {
	flag.Parse()
	if *address != "" {
		log.Fatal(serveHTTP())
	}
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		var r request
		if json.Unmarshal(lines.Bytes(), &r) != nil || r.ID == nil || r.Method == "server/discover" && *discover == "ignore" {
			continue
		}
		go func() { emit(respond(r)) }()
	}
}

// serveHTTP has one session, which a restart forgets.
func serveHTTP() error {
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stdout, listener.Addr())
	session := strconv.Itoa(os.Getpid())
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		var r request
		switch err := json.NewDecoder(in.Body).Decode(&r); {
		case in.Header.Get("Authorization") != "Bearer open sesame":
			w.WriteHeader(http.StatusUnauthorized)
		case err != nil:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case r.Method != "initialize" && in.Header.Get("Mcp-Session-Id") != session:
			w.WriteHeader(http.StatusNotFound)
		case r.ID == nil:
			w.WriteHeader(http.StatusAccepted)
		default:
			w.Header().Set("Mcp-Session-Id", session)
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, respond(r))
		}
	}))
}

func respond(r request) string {
	result, err := answer(r)
	if err != nil {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":%s}}`, r.ID, quote(err.Error()))
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, r.ID, result)
}

func quote(value any) string {
	encoded, _ := json.Marshal(value) // only text and lists of it are given
	return string(encoded)
}
