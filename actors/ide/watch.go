package ide

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
)

// Watch looks at the lock folders, and from then on keeps Any true to them. It
// connects to nothing. If there is no IDE, and none can come but in these folders,
// it returns their times of modification from before it looked.
func (s *Service) Watch(ctx context.Context) (quiet map[string]int64) {
	if s.off() {
		return nil
	}
	quiet = map[string]int64{}
	for _, folder := range s.machine.ownFolders(s.config.Load().LockDir) {
		quiet[folder.path] = 0
		if info, err := os.Stat(folder.path); err == nil {
			quiet[folder.path] = info.ModTime().UnixNano()
		}
	}
	s.scan(ctx, "")
	s.watching.Do(func() { s.spawn(s.watch) })
	if s.Any() || s.machine.system != (system{}) {
		return nil
	}
	return quiet
}

// follow keeps a place's IDE connected, if that takes nothing from another client.
// What an IDE only pushes is lost to a client that comes later.
func (s *Service) follow(holder string, p *place) {
	s.mu.Lock()
	s.followers[holder] = p
	s.mu.Unlock()
	s.watching.Do(func() { s.spawn(s.watch) })
}

// unfollow releases all that holder holds.
func (s *Service) unfollow(holder string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.followers, holder)
	s.options.Supervisor.Release(holder)
}

func (s *Service) connectFollowers() {
	s.mu.Lock()
	followers := maps.Clone(s.followers)
	s.mu.Unlock()
	for holder, p := range followers {
		for _, m := range serving(s.matches(p)) {
			if m.now().barred(false) != nil {
				continue
			}
			s.mu.Lock()
			if m.dialect.shares && s.followers[holder] != nil {
				s.options.Supervisor.Start(m.spec, holder)
			}
			s.mu.Unlock()
			break
		}
	}
}

// watch looks again at each event in a lock folder. It also polls: a killed IDE
// leaves its lock, and a Windows drive sends a distro no events.
func (s *Service) watch() {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		logger := s.options.Supervisor.Logger()
		logger.Warn().Err(err).Msg("cannot watch for IDEs, so their tools are listed only after a poll")
		watcher = nil
	} else {
		defer watcher.Close()
	}
	for {
		var folders []string
		if !s.off() {
			for _, folder := range s.machine.ownFolders(s.config.Load().LockDir) {
				folders = append(folders, folder.path)
			}
		}
		aim(watcher, folders)
		s.scan(s.lifetime, "")
		s.connectFollowers()
		if !s.await(watcher, folders) {
			return
		}
	}
}

// aim watches each folder, or the nearest above it that exists.
func aim(watcher *fsnotify.Watcher, folders []string) {
	if watcher == nil {
		return
	}
	var wanted []string
	for _, folder := range folders {
		// A folder may be made between the look and the watch on its parent.
		for watched := ""; watched != nearest(folder); {
			watched = nearest(folder)
			// On macOS a watch opens all that is in a folder, and in the home folder that asks the user for leave.
			if runtime.GOOS != "darwin" || watched == folder {
				_ = watcher.Add(watched) // the poll covers it
				wanted = append(wanted, watched)
			}
		}
	}
	for _, watched := range watcher.WatchList() {
		if !slices.Contains(wanted, watched) {
			_ = watcher.Remove(watched) // it may have gone
		}
	}
}

func nearest(folder string) string {
	for {
		if _, err := os.Stat(folder); err == nil || filepath.Dir(folder) == folder {
			return folder
		}
		folder = filepath.Dir(folder)
	}
}

// await returns false once the Service is closed.
func (s *Service) await(watcher *fsnotify.Watcher, folders []string) bool {
	var events <-chan fsnotify.Event
	var overflows <-chan error
	if watcher != nil {
		events, overflows = watcher.Events, watcher.Errors
	}
	poll := time.After(milliseconds(s.config.Load().PollIntervalMs))
	for {
		select {
		case event := <-events:
			if !slices.ContainsFunc(folders, func(f string) bool { return paths.Within(f, event.Name) || paths.Within(event.Name, f) }) {
				continue
			}
		case <-overflows:
		case <-poll:
		case <-s.review:
			s.stateChanged() // a pause may be over
		case <-s.lifetime.Done():
			return false
		}
		return true
	}
}
