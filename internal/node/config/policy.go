package config

import (
	"fmt"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/options"
)

// Policy is what a site decides for its users.
type Policy struct {
	DefaultFlags string `toml:"default_flags"`
	// If either list has entries, only root and those listed may trace.
	Users  []any `toml:"users"`
	Groups []any `toml:"groups"`
	// AlwaysOn puts the totals of every step in SiteDir.
	AlwaysOn bool   `toml:"always_on"`
	SiteDir  string `toml:"site_dir"`

	uids, gids []int
}

// Allows reports whether a user with those groups may trace.
func (p *Policy) Allows(uid int, gids []int) bool {
	return uid == 0 || len(p.uids)+len(p.gids) == 0 || slices.Contains(p.uids, uid) ||
		slices.ContainsFunc(gids, func(gid int) bool { return slices.Contains(p.gids, gid) })
}

// resolve checks the policy, and turns names into numbers.
func (p *Policy) resolve() (err error) {
	if _, err := options.Parse(p.DefaultFlags); err != nil {
		return fmt.Errorf("policy.default_flags: %w", err)
	}
	if !filepath.IsAbs(p.SiteDir) {
		return fmt.Errorf("policy.site_dir must be an absolute path, not %q", p.SiteDir)
	}
	if p.uids, err = lookUp("passwd", p.Users); err != nil {
		return fmt.Errorf("policy.users: %w", err)
	}
	if p.gids, err = lookUp("group", p.Groups); err != nil {
		return fmt.Errorf("policy.groups: %w", err)
	}
	return nil
}

func lookUp(database string, names []any) (ids []int, err error) {
	for _, value := range names {
		name := fmt.Sprint(value)
		id, err := strconv.ParseUint(name, 10, 32)
		if err != nil {
			id, err = strconv.ParseUint(numberOf(database, name), 10, 32)
		}
		if err != nil {
			return nil, fmt.Errorf("this node does not know %q; correct the name, or give its numeric id", name)
		}
		ids = append(ids, int(id))
	}
	return ids, nil
}

func numberOf(database, name string) string {
	if u, err := user.Lookup(name); err == nil && database == "passwd" {
		return u.Uid
	}
	if g, err := user.LookupGroup(name); err == nil && database == "group" {
		return g.Gid
	}
	// A static binary has no NSS, so it needs getent for accounts in LDAP and the like.
	entry, _ := exec.Command("getent", database, "--", name).Output()
	if fields := strings.Split(string(entry), ":"); len(fields) > 2 {
		return fields[2]
	}
	return ""
}
