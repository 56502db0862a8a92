package launch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/proc"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// AgentsFolder is in our cache on the other machine, and has a folder for each build, named by its SHA-256.
const AgentsFolder = "agent"

// bootstrap says what the machine is, is told which build to run, and asks for
// it unless a sound copy is there. It is one line with no quote, backslash or
// exclamation mark, so that any login shell passes it on.
const bootstrap = `echo; echo toolkeeper: machine $(uname -sm); read -r digest size || exit; ` +
	`dir="${TOOLKEEPER_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/toolkeeper}/` + AgentsFolder + `/$digest"; ` +
	`sound() { [ -x "$1" ] && [ "$(sha256sum <"$1")" = "$digest  -" ]; }; ` +
	`if sound "$dir/toolkeeper"; then :; else ` +
	`(umask 077 && mkdir -p "$dir") && new=$(mktemp "$dir/new.XXXXXX") || exit; echo toolkeeper: send; ` +
	`head -c "$size" >"$new" && chmod 500 "$new" && sound "$new" && mv -f "$new" "$dir/toolkeeper" || ` +
	`{ rm -f "$new"; echo "could not store a sound copy in $dir" >&2; exit 1; }; fi; ` +
	`echo toolkeeper: ready; exec "$dir/toolkeeper" agent`

const (
	// maxNoise bounds what a login may print before our first line.
	maxNoise    = 64 << 10
	uploadChunk = 256 << 10
)

// Connection is a launcher whose stdin and stdout lead to our agent.
type Connection struct {
	*proc.Process
	name   string
	target Target
	noise  []byte
}

// Connect starts the agent on a target, uploading it if need be. Name is the
// scope's, and binaries is scope.agentBinaries. Ctx bounds only this call.
func Connect(ctx context.Context, name string, target Target, binaries map[string]string, report func(*messages.Progress)) (*Connection, error) {
	spec, err := target.Command("/bin/sh", "-c", bootstrap)
	if err != nil {
		return nil, err
	}
	c := &Connection{name: name, target: target}
	if c.Process, err = proc.Start(spec); err != nil {
		return nil, messages.ScopeUnreachable.Errorf("cannot start the launcher of %s: %v", name, err)
	}
	defer context.AfterFunc(ctx, c.Kill)()
	if err := c.greet(binaries, report); err != nil {
		if messages.CodeOf(err) == "" {
			err = c.Failure(ctx)
		}
		c.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return c, nil
}

// Failure says why the launcher gave no agent, once it has ended.
func (c *Connection) Failure(ctx context.Context) error {
	c.Stdin().Close()
	select {
	case <-c.Done():
	case <-ctx.Done():
	}
	if err := c.target.Explain(c.noise, c.StderrTail()); err != nil {
		return err
	}
	said := cmp.Or(strings.TrimSpace(c.StderrTail()), strings.TrimSpace(string(c.noise)), "it printed nothing")
	return messages.ScopeUnreachable.Errorf("cannot run our agent in %s (%v): %.2000s; it needs sh, sha256sum, a home folder that programs may run from, "+
		"and a static build (scope.agentBinaries)", c.name, c.Err(), strings.ToValidUTF8(said, "?"))
}

func (c *Connection) greet(binaries map[string]string, report func(*messages.Progress)) error {
	words, err := c.hear()
	if err != nil || len(words) != 3 {
		return cmp.Or(err, io.ErrUnexpectedEOF)
	}
	b, err := openBinary(words[1], words[2], binaries)
	if err != nil {
		return err
	}
	defer b.Close()
	if _, err := fmt.Fprintln(c.Stdin(), b.digest, b.size); err != nil {
		return err
	}
	if words, err = c.hear(); err != nil || words[0] == "ready" {
		return err
	}
	for sent := int64(0); sent < b.size; sent += uploadChunk {
		report(&messages.Progress{Message: "uploading the agent to " + c.name, Percent: new(uint32(100 * sent / b.size))})
		if _, err := io.CopyN(c.Stdin(), b, min(uploadChunk, b.size-sent)); err != nil {
			return err
		}
	}
	_, err = c.hear()
	return err
}

// hear returns the words of the bootstrap's next line. It reads no further, since the wire follows.
func (c *Connection) hear() ([]string, error) {
	for start := len(c.noise); len(c.noise) < maxNoise; {
		var next [1]byte
		if _, err := io.ReadFull(c.Stdout(), next[:]); err != nil {
			return nil, err
		}
		if c.noise = append(c.noise, next[0]); next[0] != '\n' {
			continue
		}
		if words := strings.Fields(string(c.noise[start:])); len(words) > 1 && words[0] == "toolkeeper:" {
			c.noise = c.noise[:start]
			return words[1:], nil
		}
		start = len(c.noise)
	}
	return nil, messages.ScopeUnreachable.Errorf("the login to %s printed over %d bytes and ran no command of ours; keep its profile quiet where there is no terminal", c.name, maxNoise)
}
