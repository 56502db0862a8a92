package doctor

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/launch"
)

// uploadTime is longer than another host can take to upload an agent and start it.
const uploadTime = 10 * time.Minute

// unusedAgents returns the folders of the uploaded builds that no process runs.
func (s *Site) unusedAgents() (unused []string) {
	top, _ := filepath.EvalSymlinks(filepath.Join(s.Env.CacheDir(), launch.AgentsFolder))
	builds, _ := os.ReadDir(top) // without the folder, there are none
	processes, _ := filepath.Glob("/proc/[0-9]*/exe")
	var running []string
	for _, link := range processes {
		program, _ := os.Readlink(link) // another user's cannot be ours
		running = append(running, filepath.Dir(program))
	}
	for _, build := range builds {
		folder := filepath.Join(top, build.Name())
		if info, err := build.Info(); err == nil && time.Since(info.ModTime()) > uploadTime && !slices.Contains(running, folder) {
			unused = append(unused, folder)
		}
	}
	return unused
}

func sound(folder string) bool {
	file, err := os.Open(filepath.Join(folder, "toolkeeper"))
	if err != nil {
		return false
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return err == nil && fmt.Sprintf("%x", hash.Sum(nil)) == filepath.Base(folder)
}

// agentCache passes over the build that answers, whose digest was checked when it started.
func (s *Site) agentCache(context.Context) finding {
	unused := s.unusedAgents()
	switch damaged := slices.DeleteFunc(slices.Clone(unused), sound); {
	case len(damaged) > 0:
		return ours(warn("damaged builds in %s: %d", "%s 中有 %d 个损坏的版本", filepath.Dir(damaged[0]), len(damaged)), s.visit.GetDistro())
	case len(unused) > 0:
		return ours(info("unused builds in %s: %d", "%s 中有 %d 个未使用的版本", filepath.Dir(unused[0]), len(unused)), s.visit.GetDistro())
	}
	return ok("it holds only builds that are in use", "其中只有正在使用的版本")
}

func (s *Site) purgeAgents() (err error) {
	for _, folder := range s.unusedAgents() {
		err = errors.Join(err, os.RemoveAll(folder))
	}
	return err
}
