"""The page for inviting people and managing their logins."""

from urllib.parse import urljoin

import streamlit as st

from curation_app import people
from curation_app.review.pages.parts import Visit, done, refusals


def page(visit: Visit) -> None:
    workspace = visit.workspace
    if not (users := people.users(workspace)):
        st.subheader("Work as a team", anchor=False)
        st.write(
            "Once anyone has an account, everyone must log in. So make your own first, then invite the others here."
        )
        if st.button("Make my curator account", type="primary"):
            _link(people.invite(workspace, people.Role.CURATOR, visit.person.name))
        return

    left, right = st.columns(2, gap="large")
    with left:
        st.subheader("Invite", anchor=False)
        role = people.Role(
            st.radio("Role", [each.value for each in people.Role], horizontal=True) or people.Role.ANNOTATOR
        )
        with st.container(horizontal=True):
            invited, voided = st.button("Make an invite link", type="primary"), st.button("Void all unused links")
        if invited:
            _link(people.invite(workspace, role))
        if voided:
            people.void_invites(workspace)
            done("No invite link works now.")
    with right, refusals():
        st.subheader("Users", anchor=False)
        st.dataframe([{"Name": each.name, "Role": each.role, "Disabled": each.disabled} for each in users])
        others = {each.name: each for each in users if each.name != visit.person.name}
        if not others or (name := st.selectbox("Change", others)) is None:
            return
        user = others[name]
        other_role = people.Role.ANNOTATOR if user.role == people.Role.CURATOR else people.Role.CURATOR
        with st.container(horizontal=True):
            if st.button("Log out everywhere"):
                people.change_user(workspace, name)
                done("Their sessions have ended.")
            if st.button("Enable" if user.disabled else "Disable"):
                people.change_user(workspace, name, disabled=not user.disabled)
                done("They can log in again." if user.disabled else "They can no longer log in.")
            if st.button(f"Make {other_role}"):
                people.change_user(workspace, name, role=other_role)
                done("Their role is changed.")
            forgotten = st.button("Link for a new password")
        if forgotten:
            _link(people.invite(workspace, name=name))


def _link(token: str) -> None:
    st.code(urljoin(st.context.url or "", f"/invite/{token}"), language=None, wrap_lines=True)
    st.caption(f"It works once, within {people.INVITE_DAYS} days, and is not shown again.")
