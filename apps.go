package toolkeeper

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/apphost"
	"github.com/toolkeeper-dev/toolkeeper/internal/tools"
	"github.com/toolkeeper-dev/toolkeeper/internal/web"
)

// ServeApps serves a page on which any configured MCP App can be opened, until
// ctx ends. The address must be on loopback, such as "127.0.0.1:0". Ready is
// given the page's URL, which holds its token.
func (s *Session) ServeApps(ctx context.Context, address string, ready func(url string)) error {
	site, err := web.Listen(address)
	if err != nil {
		return err
	}
	host := s.appHost(ctx)
	defer host.Close()
	site.AddApps(host)
	ready(site.URL(web.AppsPath))
	return site.Serve(ctx)
}

func (s *Session) appHost(ctx context.Context) *apphost.Host {
	return apphost.New(s.keeper.logger.WithContext(ctx), apphost.Options{
		Handle: func(ctx context.Context, request proto.Message) (proto.Message, error) {
			return s.session.Call(ctx, tools.AppLabel, request)
		},
		Servers: s.keeper.tree.Apps().Known,
		Changed: s.ToolsChanged,
	})
}
