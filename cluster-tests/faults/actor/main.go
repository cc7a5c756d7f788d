// Actor plays a rank, a reader, a member of a team, a voter or a site's NATS server for the fault tests.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/sheaf/sheaf/cluster-tests/faults/play"
)

func main() {
	var part play.Part
	err := json.Unmarshal([]byte(os.Args[1]), &part)
	switch {
	case err != nil:
	case part.Rank != nil:
		err = playRank(part.Rank)
	case part.Reader != nil:
		err = playReader(part.Reader)
	case part.Member != nil:
		err = playMember(part.Member)
	case part.Voter != nil:
		err = playVoter(part.Voter)
	case part.NATS != nil:
		err = playNATS(part.NATS)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// ready prints a line, and waits for SIGTERM.
func ready(words ...any) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	fmt.Println(words...)
	<-ctx.Done()
}

func playNATS(part *play.NATS) error {
	options := &server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, Authorization: part.Token, NoSigs: true, NoLog: true,
		Cluster: server.ClusterOpts{Name: "site", Host: "127.0.0.1", Port: server.RANDOM_PORT},
	}
	if part.Route != "" {
		options.Routes = server.RoutesFromStr(part.Route)
	}
	s, err := server.NewServer(options)
	if err != nil {
		return err
	}
	s.Start()
	if !s.ReadyForConnections(server.DEFAULT_PING_INTERVAL) {
		return fmt.Errorf("the NATS server did not start")
	}
	ready(s.ClientURL(), "nats://"+s.ClusterAddr().String())
	return nil
}
