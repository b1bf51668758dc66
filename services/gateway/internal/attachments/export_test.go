package attachments

func (s *Service) LimitWaiting(ofAgent, ofScope int64) {
	s.maxWaiting, s.maxScopeWaiting = ofAgent, ofScope
}
