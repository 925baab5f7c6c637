"""Campaigns: several runs under one budget, in a folder from which the work can be picked up again."""

from workbench.agent.campaigns.campaign import CampaignResult
from workbench.agent.campaigns.logbook import run_iterpanda
from workbench.agent.campaigns.search import restart_superpanda, run_superpanda

__all__ = ["CampaignResult", "restart_superpanda", "run_iterpanda", "run_superpanda"]
