//go:build long

package main

import (
	"fmt"
	"testing"
)

func TestTenThousandRanks(t *testing.T) {
	for _, voters := range []int{1, 3} {
		t.Run(fmt.Sprint("voters=", voters), func(t *testing.T) { holds(t, job{Ranks: 10_000, Voters: voters, Steps: 3, Failover: voters > 1}) })
	}
}

func TestLargeFragmentsFromThousandsOfRanks(t *testing.T) {
	holds(t, job{Ranks: 2000, Voters: 1, Steps: 2, Padding: 27_000})
}

func TestNewNamesInTenThousandSteps(t *testing.T) { namesGrowLinearly(t, 10_000) }
