package console

import (
	"cmp"
	"time"

	"github.com/a-h/templ"

	"github.com/houston/houston/internal/domain/directory"
)

var ownKeys = directory.Keyring{}

type settings struct {
	keys     []directory.Credential
	members  []directory.Member
	used     int
	resetsAt time.Time
}

func (c *console) mountSettings() {
	c.form(root+"orgs", c.createOrg)
	c.framed(orgRoute+"/settings", "Settings", c.settingsPage)
	c.form(orgRoute+"/keys", c.createKey)
	c.form(orgRoute+"/keys/{id}/revoke", c.revokeKey)
	c.form(orgRoute+"/members", c.addMember)
	c.form(orgRoute+"/members/{user}/role", c.setRole)
	c.form(orgRoute+"/members/{user}/remove", c.removeMember)
	c.form(agentRoute+"/assignments", c.assign)
}

func (c *console) settingsPage(s *shell) (templ.Component, error) {
	var shown settings
	var errs [3]error
	shown.keys, errs[0] = c.Directory.Credentials(s.ctx, s.caller, ownKeys)
	shown.members, errs[1] = c.Directory.Members(s.ctx, s.caller, "")
	if limit := s.inOrg.Limit; limit != nil {
		shown.used, shown.resetsAt, errs[2] = c.Missions.Used(s.ctx, s.caller, *limit)
	}
	return settingsPage(s, shown), cmp.Or(errs[:]...)
}

// createKey shows the secret in its answer, which no reload can bring back.
func (c *console) createKey(v *visit) (answer, error) {
	key, secret, err := c.createKeyOnce(v, v.form.Get("name"))
	if err != nil {
		return answer{}, err
	}
	answered, _ := c.listKeys(v) // A list that is out of date is better than a key that is lost.
	answered.Fragments = append(answered.Fragments, fragmentOf("new-key", newKey(key, secret)))
	return answered, nil
}

func (c *console) revokeKey(v *visit) (answer, error) {
	notice := "The key is revoked."
	if err := c.Directory.RevokeCredential(v.ctx, v.caller, ownKeys, v.r.PathValue("id")); isGone(err) {
		notice = "That key is no longer among yours."
	} else if err != nil {
		return answer{}, err
	}
	answered, err := c.listKeys(v)
	answered.Fragments = append(answered.Fragments, fragment{ID: "secret-" + v.r.PathValue("id")})
	answered.Notice = notice
	return answered, err
}

func (c *console) listKeys(v *visit) (answer, error) {
	keys, err := c.Directory.Credentials(v.ctx, v.caller, ownKeys)
	if err != nil {
		return answer{}, err
	}
	return answer{Fragments: []fragment{fragmentOf("keys", keyTable(v.org(), keys))}}, nil
}

func (c *console) createOrg(v *visit) (answer, error) {
	org, err := c.createOrgOnce(v, v.form.Get("name"))
	return answer{Location: orgPath(org.ID)}, err
}
