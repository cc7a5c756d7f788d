package coordinator

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/sheaf/sheaf/coordinator/internal/machine"
	"github.com/sheaf/sheaf/internal/storage/fence"
)

// indexError adds to a failure of a sealed job what it means for the user.
func (j *job) indexError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("writing the index: %w (the %d committed steps stay readable through the journal)", err, j.state.Steps)
}

// removeJournal deletes the journal, which the footer has replaced. The output is complete
// without that, so only the loss of the lead is an error.
func (j *job) removeJournal(ctx context.Context) error {
	err := j.takeHold(ctx)
	if err == nil {
		err = j.store.removeJournal(j.state)
	} else if errors.Is(err, fence.ErrLost) {
		err = fence.Sweep(j.store.fsys, j.path, j.state.ID)
	}
	if err == nil || errors.Is(err, machine.ErrDeposed) {
		return err
	}
	j.log.Warn("the output is finished, but its journal or the data that it displaced could not be removed", "error", err)
	return nil
}

// cleanUp closes the files of a job that is done, and removes what any leader's export has left.
func (j *job) cleanUp() {
	j.store.close()
	if j.state.Members.Len() > 0 && j.state.Settings.Export != "" {
		if err := j.clearStages(math.MaxUint64); err != nil {
			j.log.Warn("the export's temporary files could not be removed", "error", err)
		}
	}
}
