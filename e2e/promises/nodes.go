package promises

func isNewClaim(c nodeChange) bool { return claimOf(c.before) == "" && claimOf(c.after) != "" }

func (j *judge) checkForeignCordon(c nodeChange) {
	if !isCordoned(c.before) || j.cordonedByEbb.Has(c.before.Name) {
		return
	}
	switch {
	case isNewClaim(c):
		j.report(ForeignCordonsStay, "Ebb claimed node %s, which someone else had cordoned", c.before.Name)
	case c.byEbb && !isCordoned(c.after):
		j.report(ForeignCordonsStay, "Ebb uncordoned node %s, which someone else had cordoned", c.before.Name)
	}
}

func (j *judge) checkPoolKeepsANode(c nodeChange) {
	if c.after != nil && !isNewClaim(c) {
		return
	}
	pool, others, free := poolOf(c.latest), 0, 0
	for _, node := range j.nodes {
		if node.Name == c.latest.Name || poolOf(node) != pool {
			continue
		}
		others++
		if claimOf(node) == "" {
			free++
		}
	}
	switch {
	case c.after == nil && others == 0:
		j.report(PoolsKeepANode, "node %s was deleted, and was the last of pool %s", c.latest.Name, pool)
	case c.after != nil && free == 0:
		j.report(PoolsKeepANode, "Ebb claimed node %s, the last unclaimed one of pool %s", c.latest.Name, pool)
	}
}

func (j *judge) checkGrowth(c nodeChange) {
	if c.before != nil {
		return
	}
	pool := poolOf(c.latest)
	requested := j.launches.asked[pool]
	for _, scaleUp := range j.scaleUps {
		if scaleUp.Pool == pool && scaleUp.After < j.revision {
			requested += scaleUp.Nodes
		}
	}
	if j.added[pool] >= requested {
		j.report(GrowthOnRequest, "node %s joined pool %s, and neither the autoscaler nor a replacement had asked for it", c.latest.Name, pool)
		return
	}
	j.added[pool]++
}

func (j *judge) checkEmptyWhenDeleted(c nodeChange) {
	if c.after != nil || stepOf(c.before) != handedOver {
		return
	}
	for _, pod := range j.podsOn(c.before.Name) {
		if !isDaemon(pod) {
			j.report(EmptyWhenDeleted, "node %s was handed over and deleted with pod %s on it", c.before.Name, nameOf(pod))
		}
	}
}
