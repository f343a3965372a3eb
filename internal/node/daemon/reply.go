package daemon

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// lastReply tells the user what was lost, if anything, and where the logs are.
func lastReply(host string, losses tracelog.Losses, resumed bool, folders []string) control.Message {
	reply := control.OK()
	switch {
	case resumed && losses.Unobserved > 0:
		reply.Add("message", fmt.Sprintf("%s: the daemon died during the step; %d events were lost, and the totals lack %d operations",
			host, losses.Events, losses.Unobserved))
	case losses.Events > 0:
		reply.Add("message", fmt.Sprintf("%s: %d events were lost; the totals still count them", host, losses.Events))
	case losses.Any():
		reply.Add("message", host+": the trace is incomplete; `iotrace report` says how")
	}
	if len(folders) > 0 {
		reply.Add("dir", commonFolder(folders))
	}
	return reply
}

// commonFolder returns the deepest folder that holds all of the absolute ones given.
func commonFolder(folders []string) string {
	common := folders[0]
	for _, folder := range folders {
		for !strings.HasPrefix(folder+"/", common+"/") {
			common = common[:strings.LastIndexByte(common, '/')]
		}
	}
	return cmp.Or(common, "/")
}
