from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView
from django.urls import path
from django.views.decorators.http import require_POST
from django.views.i18n import set_language

from project.accounts.views import agents, entrance, leave, own, second_factor, security, sign_in_rules, sso, team

urlpatterns = [
    path("setup/<slug:key>/", entrance.setup, name="setup"),
    path("login/", entrance.SignIn.as_view(), name="login"),
    path("login/second/", second_factor.ask, name="second_factor"),
    path("login/sso/", sso.begin, name="sso"),
    path("login/sso/return/", sso.come_back, name="sso_return"),
    path("logout/", login_not_required(LogoutView.as_view(next_page="login")), name="logout"),
    path("language/", login_not_required(require_POST(set_language)), name="set_language"),
    path("password/", entrance.forgotten, name="forgotten_password"),
    path("password/<slug:public_id>/<slug:key>/", entrance.choose_password, name="choose_password"),
    path("settings/", own.profile, name="settings"),
    path("settings/email/", own.ask_again, name="ask_to_confirm_email"),
    path("settings/email/<slug:key>/", own.confirm_email, name="confirm_email"),
    path("settings/password/", own.password, name="password"),
    path("settings/security/", security.overview, name="security"),
    path("settings/security/passkey/", security.add, {"kind": "passkey"}, name="add_passkey"),
    path("settings/security/authenticator/", security.add, {"kind": "authenticator"}, name="add_authenticator"),
    path("settings/away/", leave.page, name="away"),
    path("settings/tokens/", own.token_list, name="tokens"),
    path("settings/tokens/<slug:public_id>/revoke/", own.revoke_token, name="revoke_token"),
    path("settings/agents/", agents.connect, name="connect_agent"),
    path("users/", team.everyone, name="users"),
    path("users/invite/", team.invite, name="invite"),
    path("users/sign-in/", sign_in_rules.page, name="sign_in_rules"),
    path("users/groups/", team.group_list, name="groups"),
    path("users/groups/remove/", team.remove_group, name="remove_group"),
    path("users/<slug:public_id>/", team.person, name="person"),
    path("users/<slug:public_id>/deactivate/", team.set_active, {"active": False}, name="deactivate"),
    path("users/<slug:public_id>/reactivate/", team.set_active, {"active": True}, name="reactivate"),
    path("users/<slug:public_id>/email/", team.vouch_for_email, name="vouch_for_email"),
    path("users/<slug:public_id>/away/", leave.page, name="person_away"),
    path("users/<slug:public_id>/factors/", team.reset_factors, name="reset_factors"),
    path("users/<slug:public_id>/link/", team.password_link, name="password_link"),
]
