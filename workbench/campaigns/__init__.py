"""Campaigns: several runs under one budget, in a folder from which they can be resumed."""

from workbench.campaigns.campaign import CampaignResult
from workbench.campaigns.logbook import run_iterpanda
from workbench.campaigns.search import restart_superpanda, run_superpanda

__all__ = ["CampaignResult", "restart_superpanda", "run_iterpanda", "run_superpanda"]
