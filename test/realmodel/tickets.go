package main

import "math/rand/v2"

// A team is a label, with the complaints that belong to it.
type team struct {
	name       string
	complaints []string
}

var teams = []team{
	{"billing", []string{
		"I was charged twice this month.",
		"The invoice shows the wrong amount.",
		"My refund has not reached my card.",
		"Why did the monthly fee go up?",
		"The discount was not taken off the total.",
		"I need a receipt for my last payment.",
		"There is a charge that I do not recognise.",
		"You added tax that I should not pay.",
		"Can I pay by bank transfer?",
		"You took money after I cancelled.",
	}},
	{"shipping", []string{
		"My parcel has not arrived.",
		"The courier went to the wrong house.",
		"The tracking page has not changed for a week.",
		"The box was crushed on the way.",
		"Can you deliver on a Saturday?",
		"My package is stuck at customs.",
		"The driver left it out in the rain.",
		"When will my order leave the warehouse?",
		"Only one of the two boxes came.",
		"Do you send goods to Norway?",
	}},
	{"login", []string{
		"I forgot my password.",
		"I am locked out of my account.",
		"The reset link has expired.",
		"I cannot sign in on my new phone.",
		"The two-factor code is always rejected.",
		"The site says that my username is unknown.",
		"I get signed out every few minutes.",
		"I lost my authenticator app.",
		"Single sign-on gives me an error.",
		"It says too many failed attempts.",
	}},
}

func newTicket(rng *rand.Rand) row[string] {
	t := pick(rng, teams...)
	opening := pick(rng, "", "Hello. ", "Hi there! ", "Sorry to bother you. ", "Good morning. ", "Urgent: ")
	closing := pick(rng, "", " Thanks.", " Please help.", " Any news?", " Please reply soon.")
	return row[string]{opening + pick(rng, t.complaints...) + closing, t.name}
}
